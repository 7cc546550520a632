"""Reads MSK tokens, one on each line, and says whether AWS's own signer makes the same token.

The signer gets the same made-up keys and the same time. Only the User-Agent, which is not signed, may differ.
"""

import base64
import sys
from datetime import datetime
from unittest.mock import patch
from urllib.parse import parse_qs, urlparse

from aws_msk_iam_sasl_signer import MSKAuthTokenProvider
from botocore.credentials import CredentialProvider, Credentials

REGION = "eu-west-1"
KEYS = {
    "AKIAMADEUP": Credentials("AKIAMADEUP", "made/up+secret"),
    "ASIAMADEUP": Credentials("ASIAMADEUP", "made/up+secret", "made/up+session~token=="),
}


class Provider(CredentialProvider):
    def __init__(self, keys: Credentials) -> None:
        self.keys = keys

    def load(self) -> Credentials:
        return self.keys


def signed_url(token: str) -> str:
    return base64.urlsafe_b64decode(token + "==").decode().split("&User-Agent=")[0]


def is_as_aws_signs_it(token: str) -> bool:
    query = parse_qs(urlparse(signed_url(token)).query)
    keys = KEYS.get(query["X-Amz-Credential"][0].split("/")[0])
    time = datetime.strptime(query["X-Amz-Date"][0] + "+0000", "%Y%m%dT%H%M%SZ%z")
    if keys is None or abs(datetime.now(time.tzinfo) - time).total_seconds() > 900:
        return False
    with patch("botocore.auth.get_current_datetime", return_value=time):
        own, _ = MSKAuthTokenProvider.generate_auth_token_from_credentials_provider(REGION, Provider(keys))
    return signed_url(own) == signed_url(token)


for line in sys.stdin:
    print(is_as_aws_signs_it(line.strip()), flush=True)
