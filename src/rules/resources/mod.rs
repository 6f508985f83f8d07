//! Requests and limits that cannot be what was meant.

rules! {
    unit_slip,
}
