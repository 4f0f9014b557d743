//! The actions, which turn parameters into a plan. Tool lists, validation and plans all come from here.

mod action;
mod aliases;
mod batch_options;
mod boundary;
mod check;
mod content;
mod example;
mod folder_access;
mod footprint;
pub mod github;
pub mod local;
mod notification;
mod origin;
mod own;
mod param;
mod plan;
mod preparation;
mod properties;
mod registry;
mod same_effect;
mod validate;

pub use self::action::{Action, Description, TrustedPaths};
pub use self::batch_options::BatchOptions;
pub use self::check::{Check, EarlierEffect, Scope};
pub use self::folder_access::{Access, Folder, FolderAccess};
pub use self::footprint::Footprint;
pub use self::notification::{Notification, NotificationEvent};
pub use self::origin::Origin;
pub use self::param::{IfAbsent, Param, ParamKind};
pub use self::plan::AnyPlan;
pub use self::preparation::{ContentId, Preflight, Preparation, PreparedDetails};
pub use self::properties::Properties;
pub use self::registry::Registry;
pub use self::same_effect::{Counterpart, SameEffect};
pub use self::validate::{Options, Validated, invalid, listing};
