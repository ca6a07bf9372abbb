"""A cluster with known link rates, made of namespaces on this machine."""
