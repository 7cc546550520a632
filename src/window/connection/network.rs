//! The Network tab of the connection form: the tunnel and the time-outs.

use egui::Ui;

use super::fields::{choice_ui, secret_ui};
use crate::client::connection::{ConnectionForm, NetworkForm, RouteChoice, Secret};
use crate::common::limits::{CONNECT_TIMEOUT, REQUEST_TIMEOUT};
use crate::common::units::format_duration;
use crate::window::widgets::{Field, Input};

pub fn network_ui(ui: &mut Ui, form: &mut ConnectionForm) {
    let routes = [
        (RouteChoice::Direct, "Direct"),
        (RouteChoice::Ssh, "SSH jump host"),
        (RouteChoice::Socks, "SOCKS5 proxy"),
    ];
    let about = match form.network.route {
        RouteChoice::Direct => "This computer reaches the brokers itself",
        _ => {
            "For all brokers, the registry and token endpoints. Their names are resolved at the other end of the tunnel"
        }
    };
    choice_ui(ui, Field::default().hint(about), "Route", &mut form.network.route, &routes);
    let host = Field::checked(form.network.checked_tunnel()).validate_on_blur();
    match form.network.route {
        RouteChoice::Direct => {}
        RouteChoice::Ssh => {
            let input = Input::new("Jump host", &mut form.network.jump_host);
            host.hint(
                "Your ssh config, agent and known hosts apply. ssh must log in without asking anything",
            )
            .input(ui, input.placeholder("user@bastion.example.com, or a Host from your ssh config").mono());
        }
        RouteChoice::Socks => {
            host.input(ui, Input::new("Proxy", &mut form.network.proxy).placeholder("localhost:1080").mono());
            ui.columns_const(|[left, right]| {
                let user =
                    Input::new("Proxy user name", &mut form.network.proxy_user).placeholder("No login");
                Field::default().input(left, user);
                let password = Field::checked(form.checked_proxy_password());
                secret_ui(right, password, "Proxy password", form, Secret::ProxyPassword);
            });
        }
    }
    let NetworkForm { connect_timeout, request_timeout, .. } = &mut form.network;
    ui.columns_const(|[left, right]| {
        for (ui, label, text, default, hint) in [
            (left, "Connect time-out", connect_timeout, CONNECT_TIMEOUT, "To reach a broker and log in"),
            (right, "Request time-out", request_timeout, REQUEST_TIMEOUT, "For the answer to one request"),
        ] {
            let default = format_duration(default.as_millis() as i64);
            let field = Field::checked(NetworkForm::checked_timeout(text)).validate_on_blur().hint(hint);
            field.input(ui, Input::new(label, text).placeholder(&default));
        }
    });
}
