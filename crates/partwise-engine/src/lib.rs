//! Partitioning, grouping, shuffle and spill on rayon, with the work counted.
