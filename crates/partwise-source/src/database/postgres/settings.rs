//! Where to connect and as whom: from the URL, then the `PG*` variables, then the password file.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use postgres::Config;

use crate::database::url::{decoded, split_parameters};

/// Each parameter, and the variable that stands in for it.
const PARAMETERS: [(&str, Option<&str>); 17] = [
    ("table", None),
    ("host", Some("PGHOST")),
    ("hostaddr", None),
    ("port", Some("PGPORT")),
    ("dbname", Some("PGDATABASE")),
    ("user", Some("PGUSER")),
    ("password", Some("PGPASSWORD")),
    ("passfile", Some("PGPASSFILE")),
    ("sslmode", Some("PGSSLMODE")),
    ("sslrootcert", Some("PGSSLROOTCERT")),
    ("sslcert", Some("PGSSLCERT")),
    ("sslkey", Some("PGSSLKEY")),
    ("channel_binding", Some("PGCHANNELBINDING")),
    ("connect_timeout", Some("PGCONNECT_TIMEOUT")),
    ("application_name", Some("PGAPPNAME")),
    ("options", Some("PGOPTIONS")),
    ("target_session_attrs", Some("PGTARGETSESSIONATTRS")),
];
/// These are ours to act on; the driver reads the others.
const NOT_FOR_THE_DRIVER: [&str; 6] = [
    "table",
    "passfile",
    "sslmode",
    "sslrootcert",
    "sslcert",
    "sslkey",
];

const DEFAULT_PORT: &str = "5432";
/// Where Debian's packages put the server's socket, and where PostgreSQL's own build does.
const DEFAULT_HOSTS: &str = "/var/run/postgresql,/tmp";

/// Holds the password, so it has no `Debug`.
pub(super) struct Settings {
    values: BTreeMap<&'static str, String>,
    pub(super) home: Option<PathBuf>,
}

impl Settings {
    /// No error repeats a part of `location`.
    pub(super) fn new(
        location: &str,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, String> {
        let rest = location
            .split_once("://")
            .map_or(location, |(_, rest)| rest);
        let (address, parameters) = split_parameters(rest, &PARAMETERS.map(|(key, _)| key))?;
        // People leave `@` and `/` in passwords unescaped.
        let (credentials, address) = address.rsplit_once('@').unwrap_or(("", address));
        let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
        let (servers, database) = address.split_once('/').unwrap_or((address, ""));
        if address.contains('?') {
            return Err("the location has an unknown parameter; start with ?table=NAME".into());
        }
        let (hosts, ports): (Vec<_>, Vec<_>) = servers.split(',').map(host_and_port).unzip();

        let from_variables =
            (PARAMETERS.iter()).filter_map(|&(key, name)| Some((key, variable(name?)?)));
        let from_address = [
            ("user", decoded(user)),
            ("password", decoded(password)),
            ("host", decoded(&hosts.join(","))),
            ("port", ports.join(",")),
            ("dbname", decoded(database)),
        ];
        let defaults = [("host", DEFAULT_HOSTS), ("application_name", "partwise")];
        let values = (defaults.into_iter().map(|(key, value)| (key, value.into())))
            .chain(from_variables)
            .chain(from_address)
            .chain(parameters)
            .filter(|(_, value)| !value.is_empty());
        let mut settings = Self {
            values: values.collect(),
            home: variable("HOME").map(PathBuf::from),
        };
        let is_port = |port: &str| port.is_empty() || port.parse::<u16>().is_ok();
        if !settings.port().split(',').all(is_port) {
            return Err(
                "the port is not a number; write postgres://USER:PASSWORD@HOST:PORT/DATABASE"
                    .into(),
            );
        }
        if settings.get("password").is_none() {
            let user = settings
                .get("user")
                .map(String::from)
                .or_else(|| variable("USER"));
            let saved = user.and_then(|user| settings.saved_password(&user));
            settings
                .values
                .extend(saved.map(|password| ("password", password)));
        }
        Ok(settings)
    }

    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(String::as_str)
    }

    fn port(&self) -> &str {
        self.get("port").unwrap_or(DEFAULT_PORT)
    }

    pub(super) fn server(&self) -> String {
        let host = self.get("hostaddr").unwrap_or(&self.values["host"]);
        format!("PostgreSQL at {host}:{}", self.port())
    }

    /// The server and the table, for messages.
    pub(super) fn place(&self) -> String {
        let mut place = self.server();
        for (label, key) in [("database", "dbname"), ("table", "table")] {
            place.extend(self.get(key).map(|name| format!(", {label} {name:?}")));
        }
        place
    }

    pub(super) fn config(&self) -> Result<Config, postgres::Error> {
        let mut words = String::new();
        for (key, value) in self
            .values
            .iter()
            .filter(|(key, _)| !NOT_FOR_THE_DRIVER.contains(key))
        {
            // The driver takes a list only as a repeated key.
            let is_list = ["host", "port"].contains(key);
            for item in value.split(|character| is_list && character == ',') {
                let item = item.replace('\\', r"\\").replace('\'', r"\'");
                words += &format!("{key}='{item}' ");
            }
        }
        words.parse()
    }

    /// From the first line of the password file that matches `host:port:database:user`.
    fn saved_password(&self, user: &str) -> Option<String> {
        let default = self.home.as_ref().map(|home| home.join(".pgpass"));
        let file = self.get("passfile").map(PathBuf::from).or(default)?;
        // As libpq does, pass over a file that others may read or write.
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::mode(&fs::metadata(&file).ok()?) & 0o077 != 0 {
            return None;
        }
        let host = self.get("host").filter(|host| *host != DEFAULT_HOSTS);
        let database = self.get("dbname").unwrap_or(user);
        let wanted = [host.unwrap_or("localhost"), self.port(), database, user];
        fs::read_to_string(file).ok()?.lines().find_map(|line| {
            let mut fields = password_file_fields(line).into_iter();
            let matches = |wanted: &&str| {
                fields
                    .next()
                    .is_some_and(|own| own == "*" || own == *wanted)
            };
            wanted.iter().all(matches).then(|| fields.next())?
        })
    }
}

fn host_and_port(server: &str) -> (&str, &str) {
    match server
        .strip_prefix('[')
        .and_then(|rest| rest.split_once(']'))
    {
        Some((address, port)) => (address, port.trim_start_matches(':')),
        None => server.split_once(':').unwrap_or((server, "")),
    }
}

/// Colons part the fields, and a backslash makes the next character plain.
fn password_file_fields(line: &str) -> Vec<String> {
    let (mut fields, mut field, mut characters) = (Vec::new(), String::new(), line.chars());
    while let Some(character) = characters.next() {
        match character {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.extend(characters.next()),
            _ => field.push(character),
        }
    }
    fields.push(field);
    fields
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use postgres::config::Host;

    use super::*;

    fn config(location: &str, variables: &[(&str, &str)]) -> Config {
        let variable = |name: &str| {
            let found = variables.iter().find(|(known, _)| *known == name);
            found.map(|(_, value)| value.to_string())
        };
        Settings::new(location, variable).unwrap().config().unwrap()
    }

    #[test]
    fn the_url_goes_before_the_variables() {
        let variables = [
            ("PGHOST", "h"),
            ("PGPORT", "7"),
            ("PGUSER", "u"),
            ("PGPASSWORD", r"'\"),
        ];
        let bare = config("postgres://?table=t", &variables);
        assert_eq!(bare.get_hosts(), [Host::Tcp("h".into())]);
        assert_eq!(
            (bare.get_user(), bare.get_password()),
            (Some("u"), Some(&br"'\"[..]))
        );

        let full = config(
            "postgres://me:a/b?c@%40@[::1]:8,g/d%20b?table=t@",
            &variables,
        );
        assert_eq!(
            full.get_hosts(),
            ["::1", "g"].map(|host| Host::Tcp(host.into()))
        );
        assert_eq!(
            (full.get_ports(), full.get_dbname()),
            (&[8, 5432][..], Some("d b"))
        );
        assert_eq!(full.get_password(), Some(&b"a/b?c@@"[..]));
        assert_eq!(
            config("postgres://g/d?table=t", &variables).get_ports(),
            [7]
        );
    }

    #[test]
    fn the_password_file_is_searched_in_order() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        write!(file, "h:1:d:u:wrong\n*:5432:*:u:a\\:b\n*:*:*:*:late").unwrap();
        let variables = [("PGPASSFILE", file.path().to_str().unwrap())];
        let config = config("postgres://u@h/d?table=t", &variables);
        assert_eq!(config.get_password(), Some(&b"a:b"[..]));
    }

    #[test]
    fn a_mistyped_url_is_not_repeated() {
        for rest in [
            "me:s3cret/d?table=t",
            "h/d?password=a&s3cret=b",
            "h/d?pasword=s3cret",
        ] {
            let error = Settings::new(&format!("postgres://{rest}"), |_| None)
                .err()
                .unwrap();
            assert!(!error.contains("s3cret"), "{error}");
        }
    }
}
