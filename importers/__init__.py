"""Everything that yields an environment: tables, arrays, PRISM models and Gymnasium."""
