//! Lists which of the owner's git settings cross into the sandbox, and how.

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// It crosses as it is.
    Plain,
    /// It is free text, and crosses unless it looks like a secret.
    Text,
    /// It crosses, and the file or folder that it names is shown read-only.
    Path,
    /// It crosses if it is a program with nothing but options, and the program is shown.
    Program,
    Alias,
    Include,
    Rewrite,
    /// It needs a key, which stays outside.
    Signing,
    /// It is a login or serves the desktop, so nobody expects it inside.
    Unneeded,
    Unknown,
}

/// The first entry that matches decides. Names are in lower case, `*` is any name, and a subsection is written `_`.
const KINDS: [(Kind, &str); 9] = [
    (Kind::Include, "include.path includeif._.path"),
    (Kind::Rewrite, "url._.insteadof url._.pushinsteadof"),
    (Kind::Alias, "alias.*"),
    (
        Kind::Signing,
        "commit.gpgsign tag.gpgsign tag.forcesignannotated",
    ),
    (
        Kind::Unneeded,
        "credential.* credential._.* github.* sendemail.* sendemail._.* imap.* gpg.* gpg._.* user.signingkey \
         push.gpgsign core.sshcommand core.askpass core.fsmonitor ssh.* gui.* web.* browser._.* maintenance.* \
         difftool.* difftool._.* mergetool.* mergetool._.* diff.tool diff.guitool merge.tool merge.guitool",
    ),
    (
        Kind::Path,
        "core.excludesfile core.attributesfile core.hookspath commit.template init.templatedir diff.orderfile \
         blame.ignorerevsfile mailmap.file http.sslcainfo http.sslcapath http._.sslcainfo",
    ),
    (
        Kind::Program,
        "filter._.clean filter._.smudge filter._.process diff.external diff._.command diff._.textconv merge._.driver \
         core.editor core.pager sequence.editor pager.* interactive.difffilter",
    ),
    (
        Kind::Text,
        "push.pushoption format.* pretty.* http.proxy http._.proxy remote.pushdefault branch._.* merge._.name \
         diff._.xfuncname diff._.wordregex versionsort.* delta.* trailer.separators trailer._.key",
    ),
    (
        Kind::Plain,
        "user.name user.email user.useconfigonly author.* committer.* \
         add.* advice.* am.* apply.* blame.* branch.* checkout.* clean.* clone.* color.* color._.* column.* commit.* \
         diff.* feature.* fetch.* fsck.* grep.* help.autocorrect i18n.* index.* init.* log.* merge.* notes.* pack.* \
         protocol.* protocol._.allow pull.* push.* rebase.* rerere.* revert.* safe.* stash.* status.* submodule.* \
         tag.* transfer.* worktree.* gc.auto gc.autodetach gc.pruneexpire gc.reflogexpire gc.reflogexpireunreachable \
         core.abbrev core.autocrlf core.checkstat core.commentchar core.commentstring core.commitgraph \
         core.compression core.eol core.filemode core.ignorecase core.longpaths core.precomposeunicode \
         core.preloadindex core.quotepath core.safecrlf core.symlinks core.trustctime core.untrackedcache \
         core.whitespace filter._.required diff._.binary diff._.cachetextconv merge._.recursive \
         http.postbuffer http.version http.lowspeedlimit http.lowspeedtime http.sslverify http._.sslverify \
         interactive.singlekey lfs.concurrenttransfers lfs.fetchexclude lfs.fetchinclude lfs.locksverify",
    ),
];

/// A setting's name, which git prints with its section and key in lower case.
pub struct Name<'a> {
    pub section: &'a str,
    pub subsection: Option<&'a str>,
    pub key: &'a str,
}

impl<'a> Name<'a> {
    pub fn parse(name: &'a str) -> Option<Self> {
        let (section, rest) = name.split_once('.')?;
        let (subsection, key) = match rest.rsplit_once('.') {
            Some((subsection, key)) => (Some(subsection), key),
            None => (None, rest),
        };
        Some(Self {
            section,
            subsection,
            key,
        })
    }

    pub fn kind(&self) -> Kind {
        let Self { section, key, .. } = self;
        let middle = if self.subsection.is_some() { "._" } else { "" };
        let forms = [
            format!("{section}{middle}.{key}"),
            format!("{section}{middle}.*"),
        ];
        let matches = |pattern: &str| forms.iter().any(|form| form == pattern);
        KINDS
            .iter()
            .find(|(_, patterns)| patterns.split_whitespace().any(matches))
            .map_or(Kind::Unknown, |(kind, _)| *kind)
    }

    /// Writes the setting as a settings file holds it. A key with no value means true.
    pub fn with(&self, value: Option<&str>) -> String {
        let Self { section, key, .. } = self;
        let subsection = self.subsection.map(|name| format!(" {}", quoted(name)));
        let value = value.map(|value| format!(" = {}", quoted(value)));
        format!(
            "[{section}{}]\n\t{key}{}\n",
            subsection.unwrap_or_default(),
            value.unwrap_or_default()
        )
    }
}

/// Writes one setting, given its whole name.
pub fn setting(name: &str, value: &str) -> String {
    Name::parse(name)
        .map(|name| name.with(Some(value)))
        .unwrap_or_default()
}

fn quoted(value: &str) -> String {
    let escaped = value
        .replace('\\', r"\\")
        .replace('"', "\\\"")
        .replace('\n', r"\n");
    format!("\"{escaped}\"")
}
