//! Seeded datasets: meter readings and benchmark shapes.
