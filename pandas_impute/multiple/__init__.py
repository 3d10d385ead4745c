"""Multiple imputation: the completed tables, and the pooling of analyses over them."""
