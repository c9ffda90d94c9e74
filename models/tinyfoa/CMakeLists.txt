ferrule_add_library(ferrule_tinyfoa PUBLIC ferrule::ferrule ferrule::data)
