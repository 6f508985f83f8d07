//! PodDisruptionBudgets.

use super::Meta;
use super::port::IntOrString;
use super::selector::Selector;

projection! {
    pub struct PodDisruptionBudget {
        pub metadata: Meta,
        pub spec: BudgetSpec,
    }

    pub struct BudgetSpec {
        /// An empty one selects every pod of the namespace, and an absent one none.
        pub selector: Option<Selector>,
        pub min_available: Option<IntOrString>,
        pub max_unavailable: Option<IntOrString>,
    }
}
