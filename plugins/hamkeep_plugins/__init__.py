"""The built-in classifiers. They use only the contract in `hamkeep.api`, as any plugin does."""
