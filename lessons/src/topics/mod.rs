//! The experiments of each lesson. Each module's data types match the JSDoc types in its script.

mod cas;
mod granules;
mod listing;
mod scheduling;
mod spills;
mod swizzle;

use crate::figure::Topic;

pub static TOPICS: [Topic; 5] =
    [granules::TOPIC, spills::TOPIC, swizzle::TOPIC, scheduling::TOPIC, cas::TOPIC];
