use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

/// One of the four directions of the Medicine Wheel, which name the kinds of work in a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Direction {
    /// Understanding what is asked and what exists.
    East,
    /// Designing and building.
    South,
    /// Joining up, testing, reviewing.
    West,
    /// Documenting, concluding.
    North,
}

super::lenient::in_any_case!(Direction: "EAST" => East, "SOUTH" => South, "WEST" => West, "NORTH" => North);

impl Direction {
    /// The four, in the order in which work moves through them.
    pub const ALL: [Self; 4] = [Self::East, Self::South, Self::West, Self::North];

    /// The name as a plan writes it, such as `EAST`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::East => "EAST",
            Self::South => "SOUTH",
            Self::West => "WEST",
            Self::North => "NORTH",
        }
    }

    /// The usual description. A stage can carry another.
    pub fn description(self) -> &'static str {
        match self {
            Self::East => "Vision & Inquiry",
            Self::South => "Growth",
            Self::West => "Integration",
            Self::North => "Wisdom",
        }
    }

    /// The colour, as `#RRGGBB`.
    pub fn color(self) -> &'static str {
        match self {
            Self::East => "#FFD700",
            Self::South => "#32CD32",
            Self::West => "#4682B4",
            Self::North => "#FFFFFF",
        }
    }
}

impl fmt::Display for Direction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
