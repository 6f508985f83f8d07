//! The parts that objects are made of: quantities, selectors, ports, paths of fields and texts.

pub mod address;
pub mod annotations;
pub mod chart_root;
pub mod digest;
pub mod field;
pub mod hidden_path;
pub mod map;
pub mod pattern;
pub mod placeholder;
pub mod port;
pub mod private;
pub mod quantity;
pub mod remark;
pub mod reply;
pub mod selector;
pub mod shared;
pub mod shell;
pub mod sysctl;
pub mod text;
pub mod version;
pub mod version_facts;
