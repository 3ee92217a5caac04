//! From a role's rules and a database's schema to a [`Grant`].

use std::sync::Arc;

use super::{Access, PolicyError};
use crate::catalog::Catalog;
use crate::grant::Grant;
use crate::guard::Values;
use crate::refusal::{Code, Refusal};

#[derive(Debug)]
pub struct Resolution {
    pub grant: Grant,
    /// For the operator's log. They name what the caller may not know of.
    pub notices: Vec<Notice>,
}

pub type Notice = String;

/// The rules do not fit the schema or the attributes, so the role may read nothing in this database.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{detail}")]
pub struct Closed {
    /// For the caller: a `policy_error` that names no table or column.
    pub refusal: Refusal,
    /// For the operator.
    pub detail: PolicyError,
}

impl Access {
    pub fn resolve(&self, _catalog: &Arc<Catalog>, _attributes: &Values) -> Result<Resolution, Closed> {
        let mistake = self.mistake("allow", "", format!("rules are not resolved yet ({})", self.hides_credentials));
        Err(Closed { refusal: Refusal::new(Code::PolicyError, "closed"), detail: mistake.into() })
    }
}
