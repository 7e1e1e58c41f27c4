//! A vectorised CSV reader with dialect detection, typed columns and splits.
