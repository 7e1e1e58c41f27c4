//! The modes of `sslmode`, as libpq has them.

use std::path::PathBuf;
use std::sync::Arc;

use postgres::config::SslMode;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms, ring};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::settings::Settings;
use crate::database::Outcome;

/// Whether to ask the server for TLS, and how to speak it.
pub(super) fn connector(settings: &Settings) -> Outcome<(SslMode, MakeRustlsConnect)> {
    let file = |key, usual_name| {
        let usual = (settings.home.as_ref()).map(|home| home.join(".postgresql").join(usual_name));
        let usual = usual.filter(|path| path.exists());
        settings.get(key).map(PathBuf::from).or(usual)
    };
    let trusts_system = settings.get("sslrootcert") == Some("system");
    let root_file = file("sslrootcert", "root.crt").filter(|_| !trusts_system);
    let default = if trusts_system {
        "verify-full"
    } else {
        "prefer"
    };
    let (mode, checks_chain, checks_name) = match settings.get("sslmode").unwrap_or(default) {
        "disable" => (SslMode::Disable, false, false),
        "allow" | "prefer" => (SslMode::Prefer, false, false),
        "require" => (
            SslMode::Require,
            root_file.is_some() || trusts_system,
            trusts_system,
        ),
        // Anyone can have a certificate from a public authority, so there only its name tells.
        "verify-ca" => (SslMode::Require, true, root_file.is_none()),
        "verify-full" => (SslMode::Require, true, true),
        _ => {
            return Err(
                "sslmode is one of disable, allow, prefer, require, verify-ca and verify-full"
                    .into(),
            );
        }
    };
    let trusted = match &root_file {
        _ if !checks_chain => Vec::new(),
        Some(file) => certificates(file)?,
        None => rustls_native_certs::load_native_certs().certs,
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trusted.iter().cloned());

    #[expect(
        deprecated,
        reason = "the provider with post-quantum key exchange is a large C build"
    )]
    let provider = ring::default_provider();
    let verifier = Verifier {
        trust: checks_chain.then_some((roots, trusted)),
        checks_name,
        algorithms: provider.signature_verification_algorithms,
    };
    let config = ClientConfig::builder_with_provider(Arc::new(provider))
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let config = match (
        file("sslcert", "postgresql.crt"),
        file("sslkey", "postgresql.key"),
    ) {
        (Some(chain), Some(key)) => {
            let key = PrivateKeyDer::from_pem_file(&key)
                .map_err(|cause| format!("cannot read {}: {cause}", key.display()))?;
            config.with_client_auth_cert(certificates(&chain)?, key)?
        }
        (Some(_), None) => return Err("sslcert needs sslkey".into()),
        (None, _) => config.with_no_client_auth(),
    };
    Ok((mode, MakeRustlsConnect::new(config)))
}

fn certificates(file: &PathBuf) -> Result<Vec<CertificateDer<'static>>, String> {
    let all = CertificateDer::pem_file_iter(file).and_then(Iterator::collect);
    all.map_err(|cause| format!("cannot read {}: {cause}", file.display()))
}

/// Checks as much of the server's certificate as the mode asks, and always that it holds the key.
#[derive(Debug)]
struct Verifier {
    trust: Option<(RootCertStore, Vec<CertificateDer<'static>>)>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some((roots, trusted)) = &self.trust {
            let parsed = ParsedCertificate::try_from(certificate)?;
            // A self-signed certificate that the user trusts needs no chain.
            if !trusted.iter().any(|root| root == certificate) {
                let algorithms = self.algorithms.all;
                verify_server_cert_signed_by_trust_anchor(
                    &parsed,
                    roots,
                    intermediates,
                    now,
                    algorithms,
                )?;
            }
            if self.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
