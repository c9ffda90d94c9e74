#include "ferrule/language_model.hpp"
