ferrule_add_library(ferrule_language PUBLIC ferrule::ferrule ferrule::tokenizer)
