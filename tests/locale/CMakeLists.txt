# Turkish has a decimal comma, groups digits with a point, and has its own capital of `i`.
find_program(FERRULE_LOCALEDEF localedef)
if(NOT FERRULE_LOCALEDEF OR NOT EXISTS /usr/share/i18n/locales/tr_TR)
  message(WARNING "tests/locale is left out, since the sources of locales are not installed")
  return()
endif()

add_custom_command(OUTPUT tr_TR.UTF-8/LC_CTYPE
  COMMAND ${FERRULE_LOCALEDEF} --inputfile=tr_TR --charmap=UTF-8 ./tr_TR.UTF-8)
add_custom_target(turkish_locale DEPENDS tr_TR.UTF-8/LC_CTYPE)

ferrule_add_tests(locale LIBRARIES ferrule::tinyfoa)
add_dependencies(test_locale turkish_locale ferrule_highway ferrule_reference ferrule_void)
# glibc leaks its copy of LOCPATH.
set_tests_properties(locale.turkish_test PROPERTIES
  ENVIRONMENT "LOCPATH=${CMAKE_CURRENT_BINARY_DIR};LSAN_OPTIONS=detect_leaks=0")
