find_library(PCRE2_LIBRARY pcre2-8 REQUIRED)

ferrule_add_library(ferrule_language
  PUBLIC ferrule::ferrule ferrule::tokenizer PRIVATE ${PCRE2_LIBRARY})
