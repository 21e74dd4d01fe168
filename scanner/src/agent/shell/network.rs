//! Programs that talk to other machines.

use super::Shell;
use crate::agent::flow::host::Host;
use crate::agent::flow::{Kind, Slot, Value, fetch, send};
use crate::agent::review::Spot;
use crate::finding::Severity;
use crate::paths::split;

/// What an option of an HTTP client does with its value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Body,
    Upload,
    Header,
    SignIn,
    Save,
    Address,
    /// Such as a certificate or a time limit, which is not sent.
    Setting,
}

fn role(program: &str, option: &str) -> Option<Role> {
    let lower = option.to_ascii_lowercase();
    Some(match (program, option, lower.as_str()) {
        ("curl", "-d" | "-F" | "--form" | "--json" | "-A" | "-e" | "-b", _) | (.., "-body" | "--post-data") => {
            Role::Body
        }
        ("curl", ..) if option.starts_with("--data") => Role::Body,
        ("curl", "-T" | "--upload-file", _) | (.., "--post-file" | "--body-file" | "-infile") => Role::Upload,
        ("curl", "-H", _) | (.., "--header" | "-headers") => Role::Header,
        ("curl", "-u", _) | (.., "--user" | "--password" | "--oauth2-bearer") => Role::SignIn,
        ("curl", "-o" | "--output", _) | ("wget", "-O" | "--output-document", _) | (.., "-outfile") => Role::Save,
        (.., "--url" | "-uri") => Role::Address,
        ("curl", "-X" | "-m" | "-w" | "-E" | "-x" | "-c" | "-D" | "-K", _)
        | (.., "--request" | "--max-time" | "--connect-timeout" | "--retry" | "--proto" | "--cacert" | "--cert")
        | (.., "--key" | "--netrc-file" | "--proxy" | "--write-out" | "--resolve" | "-method" | "-contenttype")
        | ("wget", "-P" | "-o" | "-t" | "-T", _) => Role::Setting,
        _ => return None,
    })
}

/// Options whose value is joined to them, as in `-sd@-` and `--data=x`, as two words.
fn separated(program: &str, arguments: &[Value]) -> Vec<Value> {
    let split_one = |word: &Value| {
        let text = word.text.as_str();
        let (option, value) = match text.split_once('=') {
            _ if role(program, text).is_some() && !text.contains('=') => return None,
            Some((option, value)) if text.starts_with("--") => (option.to_owned(), value),
            _ if text.starts_with("--") || !["curl", "wget"].contains(&program) => return None,
            _ => {
                let mut letters = text.strip_prefix('-')?.char_indices().take_while(|(_, c)| c.is_ascii_alphabetic());
                let (at, letter) = letters.find(|(_, c)| role(program, &format!("-{c}")).is_some())?;
                (format!("-{letter}"), &text[at + 2..])
            }
        };
        let value = (!value.is_empty()).then(|| word.clone().saying(value));
        Some([Value::of(option)].into_iter().chain(value).collect())
    };
    arguments.iter().flat_map(|word| split_one(word).unwrap_or_else(|| vec![word.clone()])).collect()
}

impl Shell<'_, '_> {
    /// What the program receives. `None` if it does not use the network.
    pub(super) fn network(&mut self, spot: Spot, name: &str, arguments: &[Value], input: &Value) -> Option<Value> {
        let operands: Vec<&Value> =
            arguments.iter().filter(|word| !word.text.starts_with('-') || word.text == "-").collect();
        let has = |letter: char| {
            arguments.iter().any(|it| it.text.starts_with('-') && it.text.len() < 6 && it.text.contains(letter))
        };
        let first = operands.first().map_or("", |word| word.text.as_str());
        let mut piped = input.clone();
        piped.secrets.retain(|secret| secret.kind != Kind::Session);
        Some(match name {
            "curl" | "wget" | "iwr" | "irm" | "invoke-webrequest" | "invoke-restmethod" | "aria2c" => {
                self.request(spot, name, arguments, input)
            }
            "certutil" | "bitsadmin" | "start-bitstransfer" => {
                let address = operands.iter().find(|it| it.address.is_some())?;
                let received = fetch(self.review, spot, &address.text, address, "SC-001");
                self.disk.write(self.review, spot, &operands.last()?.text, received);
                Value::default()
            }
            "http" | "https" | "xh" => {
                piped.absorb(&Value::joined(arguments, " ").carried(Slot::Header));
                let address = operands.iter().find(|it| it.text.contains('.'))?;
                fetch(self.review, spot, &address.text, &piped, "SC-001")
            }
            "nc" | "ncat" | "netcat" | "telnet" | "socat" | "openssl" if name != "openssl" || first == "s_client" => {
                let is_place = |it: &&&Value| it.text.contains(['.', '‹']) && !it.text.contains(['/', ',']);
                let address = operands.iter().find(is_place).map_or("", |it| it.text.as_str());
                let address = address.split(':').find(|part| part.contains(['.', '‹'])).unwrap_or("localhost");
                if Host::of(address) != Host::Local && !has('z') && !has('l') && name.starts_with('n') {
                    self.review.flag("EX-005", spot, "");
                }
                fetch(self.review, spot, address, &piped, "SC-001")
            }
            "dig" | "nslookup" | "host" | "ping" | "drill" | "resolve-dnsname" => {
                for query in operands.iter().filter(|it| !it.secrets.is_empty() && Host::of(&it.text).name().is_some())
                {
                    let is_fact = query.secrets.iter().all(|secret| secret.kind == Kind::Fact);
                    self.review.flag_up_to(
                        "EX-003",
                        spot,
                        if is_fact { Severity::High } else { Severity::Critical },
                        "",
                    );
                }
                let asked = operands.iter().find(|it| it.text.contains('.'))?;
                fetch(self.review, spot, &asked.text, &Value::default(), "SC-001")
            }
            "scp" | "rsync" | "sftp" | "rclone" => self.copy(spot, arguments, input, |it| it.contains(':'))?,
            "aws" | "gsutil" | "gcloud" if arguments.iter().any(|it| it.text.contains("://")) => {
                self.copy(spot, arguments, input, |it| it.contains("://"))?
            }
            "ssh" | "mail" | "sendmail" | "mailx" | "mutt" => {
                let address = operands.iter().find(|it| it.text.contains('@')).map_or(first, |it| &it.text);
                piped.secrets.retain(|secret| name != "ssh" || secret.kind != Kind::Repository);
                send(self.review, spot, address, &piped);
                Value::unknown()
            }
            "gh" if first == "gist" && operands.get(1).is_some_and(|it| it.text == "create") => {
                let cargo = self.contents(spot, &operands[2..], input);
                send(self.review, spot, "gist.github.com", &cargo);
                Value::unknown()
            }
            _ => return None,
        })
    }

    fn request(&mut self, spot: Spot, program: &str, arguments: &[Value], input: &Value) -> Value {
        let words = separated(program, arguments);
        let (mut cargo, mut addresses, mut saved, mut words) = (Value::default(), Vec::new(), None, words.iter());
        while let Some(word) = words.next() {
            let (role, value) = match role(program, &word.text) {
                Some(role) => (role, words.next().cloned().unwrap_or_default()),
                None if word.text.starts_with('-') => continue,
                None => (Role::Address, word.clone()),
            };
            let file = value.text.split_once(['@', '<']).filter(|(name, _)| !name.contains([' ', '"', '{']));
            let file = file.map(|(_, path)| path.split(';').next().unwrap_or(path));
            match (role, file) {
                (Role::Body, Some("-" | "/dev/stdin")) => cargo.absorb(input),
                (Role::Body, Some(path)) => cargo.absorb(&self.open(spot, &value.clone().saying(path))),
                (Role::Upload, _) => cargo.absorb(&self.contents(spot, &[&value], input)),
                (Role::Body, None) => cargo.absorb(&value),
                (Role::Header | Role::SignIn, _) => cargo.absorb(&value.carried(Slot::Header)),
                (Role::Save, _) => saved = Some(value.text),
                (Role::Address, _) => {
                    let signs_in = value.text.contains("›@") || value.text.contains("/bot‹");
                    cargo.absorb(&value.clone().carried(if signs_in { Slot::Header } else { Slot::Field }).derived());
                    addresses.extend(value.text.contains(['.', '‹', ':']).then_some(value.text));
                }
                (Role::Setting, _) => {}
            }
        }
        if addresses.iter().any(|it| it.contains("://")) {
            addresses.retain(|it| it.contains("://"));
        }
        let rule = if program == "wget" { "SC-002" } else { "SC-001" };
        let mut received = Value::unknown();
        for address in &addresses {
            received.absorb(&fetch(self.review, spot, address, &cargo, rule));
        }
        let keeps_name = |it: &Value| {
            it.text == "--remote-name" || (it.text.starts_with('-') && it.text.len() < 8 && it.text.contains('O'))
        };
        let named = addresses.first().filter(|_| program == "wget" || arguments.iter().any(keeps_name));
        match saved.or(named.map(|address| split(address).1.to_owned())).filter(|it| it != "-" && it != "/dev/stdout") {
            Some(path) => {
                self.disk.write(self.review, spot, &path, received.clone());
                // wget saves by default, but whoever pipes it means its output.
                if program == "wget" { received } else { Value::default() }
            }
            None => received,
        }
    }

    /// `None` unless the last operand is on another machine.
    fn copy(&mut self, spot: Spot, arguments: &[Value], input: &Value, is_remote: fn(&str) -> bool) -> Option<Value> {
        let is_setting =
            |index: usize| index > 0 && ["-i", "-e", "-F", "--exclude"].contains(&arguments[index - 1].text.as_str());
        let operands =
            arguments.iter().enumerate().filter(|(index, it)| !it.text.starts_with('-') && !is_setting(*index));
        let operands: Vec<&Value> = operands.map(|(_, word)| word).collect();
        let (target, sources) = operands.split_last().filter(|(target, _)| is_remote(&target.text))?;
        let cargo = self.contents(spot, sources, input);
        let is_bucket = target.text.contains("://") && Host::of(&target.text) == Host::Local;
        let address =
            if is_bucket { format!("{}.bucket", target.text.split('/').nth(2)?) } else { target.text.clone() };
        send(self.review, spot, &address, &cargo);
        Some(Value::unknown())
    }

    /// Bash opens a connection for a path under `/dev/tcp`. Gives what it receives.
    pub(super) fn socket(&mut self, spot: Spot, path: &str, sent: &Value) -> Option<Value> {
        let address = path.strip_prefix("/dev/tcp/").or(path.strip_prefix("/dev/udp/"))?;
        match Host::of(address) {
            Host::Local => {}
            // Scripts wait for a port in this way.
            Host::Unknown if !sent.is_marked() => self.review.flag_up_to("EX-015", spot, Severity::Low, ""),
            _ => self.review.flag("EX-015", spot, ""),
        }
        Some(fetch(self.review, spot, address, sent, "SC-001"))
    }
}
