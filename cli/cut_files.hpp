#pragma once

namespace ferrule::cli {

/// Reading a mapped file that was cut short then ends the program with a message that names it.
void report_cut_files();

}  // namespace ferrule::cli
