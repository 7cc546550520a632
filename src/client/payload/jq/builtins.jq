# The builtins that jaq lacks or defines otherwise than jq 1.7. This file is evaluated by jaq's own
# rules, without rewrite.rs. A definition sees only those above it.

def _jaq_contains($part): contains($part);
def _jaq_has($key): has($key);
def _jaq_indices($part): indices($part);
def _jaq_last(f): last(f);
def _jaq_limit($count; f): limit($count; f);
def _jaq_ltrimstr($text): ltrimstr($text);
def _jaq_mktime: mktime;
def _jaq_range($from; $to; $by): range($from; $to; $by);
def _jaq_reverse: reverse;
def _jaq_rtrimstr($text): rtrimstr($text);
def _jaq_strflocaltime($format): strflocaltime($format);
def _jaq_strftime($format): strftime($format);

# Conversion
def tojson: _json;
def fromjson: _parse;
def tostring: if isstring then . else _json end;
def tonumber: _number;
def _fail($problem): error("\(type) (\(_json)) \($problem)");
def _checked_number: if isnumber then . else _fail("is not a number") end;

# What rewrite.rs calls
def _object_key: if isstring then . else _fail("cannot be an object's key") end;
def _index($key): .[_key($key)];
def _slice($start; $stop): _index({start: $start, "end": $stop});
def _update(paths; f): _update_paths([path(paths)]; f);
def _last(f): first(_jaq_last(f), null);
def _only(f):
  [_jaq_limit(2; f)]
  | if length == 1 then .[0] else _unsupported("the update of foreach must give exactly one result") end;

# Paths
def getpath($path): reduce $path[] as $key (.; _index($key));
def setpath($path; $value): _update_paths([$path]; $value);
def delpaths($paths): _delete_paths($paths);
def del(f): delpaths([path(f)]);
def pick(f): . as $all | reduce path(f) as $path (null; setpath($path; $all | getpath($path)));
def leaf_paths: paths(scalars);
def map_values(f): _update(.[]; f);
def walk(f): def visit: (if isobject then map_values(visit) elif isarray then map(visit) end) | f; visit;
def tostream:
  def events($path):
    if (isarray or isobject) and length > 0
    then keys_unsorted as $keys | ($keys[] as $key | .[$key] | events($path + [$key])), [$path + $keys[-1:]]
    else [$path, .] end;
  events([]);

# Generators
def range($from; $to; $by): if $by == 0 then empty else _jaq_range($from; $to; $by) end;
def range($from; $to): _jaq_range($from | _checked_number; $to | _checked_number; 1);
def range($to): range(0; $to);
def limit($count; f): if $count < 0 then f else _jaq_limit($count; f) end;
def last(f): _last(f);
def nth($at; f): if $at < 0 then error("nth does not take a negative index") else first(skip($at; f)) end;
def IN(f): . as $value | any(f; . == $value);
def IN(source; f): any(source == f; .);
def INDEX(rows; key): reduce rows as $row ({}; _last(. + ({($row | key | tostring): $row})));
def INDEX(key): INDEX(.[]; key);

# Arrays and objects
def first: _index(0);
def last: _index(-1);
def nth($at): _index($at);
def reverse: if isarray then _jaq_reverse elif length == 0 then [] else _fail("cannot be reversed") end;
def flatten($depth):
  if $depth < 0 then error("flatten does not take a negative depth")
  else [.[] | if isarray and $depth != 0 then flatten($depth - 1)[] end] end;
def flatten: flatten(infinite);
def transpose: [range(map(length) | max // 0) as $at | map(_index($at))];
def combinations: if length == 0 then [] else .[0][] as $head | .[1:] | [$head] + combinations end;
def combinations($count): . as $items | [range($count) | $items] | combinations;
def from_entries:
  reduce .[] as $entry ({};
    . + ($entry | {(.key // .Key // .name // .Name | _object_key): (if _jaq_has("value") then .value else .Value end)}));
def with_entries(f): to_entries | map(f) | from_entries;
def has($key):
  if isobject and ($key | isstring) then _jaq_has($key)
  elif isarray and ($key | isnumber) then $key > -1 and $key < length
  elif . == null then false
  else error("cannot check whether \(type) has a key of type \($key | type)") end;
def in(container): . as $key | container | has($key);
def contains($part):
  if type == ($part | type) and (. == $part or (isboolean | not)) then _jaq_contains($part)
  else _fail("cannot contain \($part | _json)") end;
def inside(whole): . as $part | whole | contains($part);
def indices($part): if isarray or isstring then _jaq_indices($part) else _index($part) end;
def index($part): indices($part) | first;
def rindex($part): indices($part) | last;

# Numbers
def gamma: lgamma;
def nearbyint: rint;
def abs: if . < 0 then 0 - . end;

# Strings
def ltrimstr($text): if isstring and ($text | isstring) then _jaq_ltrimstr($text) end;
def rtrimstr($text): if isstring and ($text | isstring) then _jaq_rtrimstr($text) end;
def _cell: if isarray or isobject then _fail("cannot be joined into a string") elif . == null then "" else tostring end;
def join($separator): [.[] | _cell] | reduce .[1:][] as $text (.[0] // ""; . + $separator + $text);
def _replace($old; $new): split($old) | join($new);
def _row: if isarray then . else _fail("is not an array") end;
def @text: tostring;
def @json: tojson;
def @html: tostring | escape_html;
def @uri: tostring | encode_uri;
def @base64: tostring | encode_base64;
def @base64d: tostring | _decode_base64;
def @csv: _row | map(if isstring then "\"" + _replace("\""; "\"\"") + "\"" end) | join(",");
def @tsv:
  _row
  | map(if isstring then _replace("\\"; "\\\\") | _replace("\t"; "\\t") | _replace("\r"; "\\r") | _replace("\n"; "\\n") end)
  | join("\t");
def @sh: [if isarray then .[] end | if isstring then "'\(escape_sh)'" elif . == null then "null" end] | join(" ");

# Regular expressions
def _named: reduce (.captures[] | select(.name != null)) as $group ({}; . + {($group.name): $group.string});
def test($pattern; $flags): _test($pattern; $flags);
def match($pattern; $flags): _matches($pattern; $flags)[];
def capture($pattern; $flags): match($pattern; $flags) | _named;
def test($given): if $given | isarray then test($given[0]; $given[1]) else test($given; null) end;
def match($given): if $given | isarray then match($given[0]; $given[1]) else match($given; null) end;
def capture($given): match($given) | _named;
def scan($pattern; $flags): match($pattern; "g" + $flags) | if .captures == [] then .string else [.captures[].string] end;
def scan($pattern): scan($pattern; null);
# The text before, between and after the matches.
def _around($matches):
  [0, ($matches[] | .offset, .offset + .length), null] as $cuts
  | [range(0; $cuts | length; 2) as $at | .[$cuts[$at]:$cuts[$at + 1]]];
def split($pattern; $flags): _around(_matches($pattern; "g" + $flags));
def splits($pattern; $flags): split($pattern; $flags)[];
def splits($pattern): splits($pattern; null);
def sub($pattern; replacement; $flags):
  _matches($pattern; $flags) as $matches
  | _around($matches) as $rest
  | [$matches[] | [_named | replacement]] as $inserts
  | ($inserts | map(length) | unique) as $counts
  | if $counts == [] or $counts == [0] then .
    elif $counts | length > 1 then _unsupported("the replacement must give as many results for each match")
    else range($counts[0]) as $choice | reduce range($matches | length) as $at ($rest[0]; . + $inserts[$at][$choice] + $rest[$at + 1])
    end;
def sub($pattern; replacement): sub($pattern; replacement; null);
def gsub($pattern; replacement; $flags): sub($pattern; replacement; "g" + $flags);
def gsub($pattern; replacement): sub($pattern; replacement; "g");

# Dates. jq drops fractions of a second, and formats in the C locale.
def _whole_seconds: if isarray then map(floor) else floor end;
def _in_c_locale:
  split("%%") | map(_replace("%c"; "%a %b %e %T %Y") | _replace("%x"; "%D") | _replace("%r"; "%I:%M:%S %p")) | join("%%");
def mktime: _whole_seconds | _jaq_mktime;
def strftime($format): _whole_seconds | _jaq_strftime($format | _in_c_locale);
def strflocaltime($format): _whole_seconds | _jaq_strflocaltime($format | _in_c_locale);
def todateiso8601: _whole_seconds | _jaq_strftime("%Y-%m-%dT%H:%M:%SZ");
def todate: todateiso8601;
