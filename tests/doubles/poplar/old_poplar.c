/* A libpoplar.so of another version: it lacks what the plugin was built to call. */
int poplar_of_another_version;
