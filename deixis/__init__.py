"""Wire schemas, clients and recogniser adapters."""
