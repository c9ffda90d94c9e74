find_library(PCRE2_LIBRARY pcre2-8 REQUIRED)

ferrule_add_library(ferrule_tokenizer PUBLIC ferrule::ferrule PRIVATE ${PCRE2_LIBRARY})
