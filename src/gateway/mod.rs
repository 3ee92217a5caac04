//! The one place where the steps of a call are put in order.
