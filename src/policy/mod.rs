//! The policy file, and its resolution against a catalog into a grant.
