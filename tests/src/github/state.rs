//! What the stand-in holds. Names are kept in lower case, since GitHub ignores their case.

use std::collections::BTreeMap;

#[derive(Clone, Debug, Default)]
pub struct World {
    /// By `owner/name`. One that isn't here is also what a token without access sees.
    pub repos: BTreeMap<String, Repo>,
}

#[derive(Clone, Debug, Default)]
pub struct Repo {
    /// Each login's role, as GitHub reads it back: `read` for `pull`, `write` for `push`.
    pub collaborators: BTreeMap<String, String>,
    pub invitations: Vec<Invitation>,
    last_id: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Invitation {
    pub id: u64,
    pub user: String,
    pub role: String,
}

impl Repo {
    /// Invites a user, in place of any invitation that they have.
    pub fn invite(&mut self, user: &str, role: &str) -> Invitation {
        self.last_id += 1;
        let invitation = Invitation { id: self.last_id, user: user.to_owned(), role: role.to_owned() };
        self.invitations.retain(|earlier| earlier.user != user);
        self.invitations.push(invitation.clone());
        invitation
    }
}
