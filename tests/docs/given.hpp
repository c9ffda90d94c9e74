// What the docs' snippets take as known.
#pragma once

#include <fstream>
#include <iostream>
