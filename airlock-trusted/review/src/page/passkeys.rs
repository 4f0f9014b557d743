//! Gives a login the challenges that its passkey signs, and draws the page on which a reviewer manages their passkeys.

use std::sync::Arc;

use airlock_proto::reviewer::{Bound, Command, Invitation, ListedPasskey, Reply};
use askama::Template;
use axum::extract::State;
use axum::response::{Html, Response};
use qrcode::{Color, EcLevel, QrCode};
use serde::Deserialize;

use super::draw::{self, plain};
use super::entrance::Signed;
use super::factor::Factor;
use super::logins::Call;
use super::refusal::Refusal;
use super::{Site, calls};

/// A camera needs this many light squares around a QR code.
const QR_MARGIN: usize = 4;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToSign {
    /// The requests to approve or retry. Without them, the challenge is for a second factor.
    requests: Option<Vec<Bound>>,
}

pub async fn challenge(Call(login, to_sign): Call<ToSign>) -> Result<Response, Refusal> {
    let command = match to_sign.requests {
        Some(requests) => Command::DecisionPrompt { requests },
        None => Command::FactorPrompt,
    };
    match login.session.perform(command).await? {
        Reply::Prompt(prompt) => draw::json(&prompt),
        _ => Err(Refusal::internal("the daemon sent no challenge")),
    }
}

#[derive(Template)]
#[template(path = "passkeys.html")]
struct List<'a> {
    reviewer: &'a str,
    passkeys: Vec<ListedPasskey>,
    why_no_passkeys: Option<String>,
    can_add: bool,
    removal: Factor,
}

impl List<'_> {
    fn is_last_that_works(&self, listed: &ListedPasskey) -> bool {
        listed.works && self.passkeys.iter().filter(|other| other.works).count() == 1
    }
}

pub async fn list(
    State(site): State<Arc<Site>>,
    Call(login, _): Call,
) -> Result<Html<String>, Refusal> {
    let Reply::Passkeys(passkeys) = login.session.perform(Command::Passkeys).await? else {
        return Err(Refusal::internal("the daemon sent no list of passkeys"));
    };
    let overview = calls::overview(&login).await?;
    draw::html(&List {
        reviewer: login.session.reviewer(),
        passkeys,
        why_no_passkeys: site.why_no_passkeys(),
        can_add: overview.has_passkey,
        removal: Factor::new(&overview, "Remove", "passkey"),
    })
}

impl Site {
    /// Says why the page's address can't have passkeys, if it can't.
    pub(super) fn why_no_passkeys(&self) -> Option<String> {
        let rejection = self.backend.login_prompt().err()?;
        Some(plain(&rejection.message))
    }
}

#[derive(Template)]
#[template(path = "invitation.html")]
struct InvitationView {
    invitation: Invitation,
    code: QrCode,
}

impl InvitationView {
    fn side(&self) -> usize {
        self.code.width() + 2 * QR_MARGIN
    }

    /// The code's dark squares, as the data of an SVG path.
    fn dark_squares(&self) -> String {
        let width = self.code.width();
        let squares = self.code.to_colors().into_iter().enumerate();
        squares
            .filter(|(_, colour)| *colour == Color::Dark)
            .map(|(place, _)| {
                let x = place % width + QR_MARGIN;
                let y = place / width + QR_MARGIN;
                format!("M{x} {y}h1v1h-1z")
            })
            .collect()
    }
}

/// Draws an invitation with which this reviewer enrols another passkey.
pub async fn invite_device(
    Call(login, Signed { assertion }): Call<Signed>,
) -> Result<Html<String>, Refusal> {
    let command = Command::InviteDevice { assertion };
    let Reply::Invitation(invitation) = login.session.perform(command).await? else {
        return Err(Refusal::internal("the daemon sent no invitation"));
    };
    let code = QrCode::with_error_correction_level(invitation.address.as_str(), EcLevel::M)
        .map_err(Refusal::internal)?;
    draw::html(&InvitationView { invitation, code })
}
