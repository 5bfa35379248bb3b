//! The suite over criterion itself, which shows that it is written for criterion.

use upstream as criterion;

include!("../suite.rs");
