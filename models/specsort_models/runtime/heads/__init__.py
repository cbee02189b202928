"""One module per kind of head. A model file names its head by the module, so never rename one."""
