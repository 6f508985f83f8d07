//! Container images.

pub mod facts;
mod on_node;
pub mod reference;
pub mod registry;

pub use self::facts::Image;
pub use self::on_node::Images;
pub use self::reference::{Reference, fault};
