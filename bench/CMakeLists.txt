add_subdirectory(suite)
