//! Tests the test equipment, through the driver's own functions.

mod counts;
mod driver;
mod instructions;
mod planted;
mod rig;
