// Reads and writes the doctor's JSON report.
#pragma once

#include <filesystem>

#include "diagnosis/diagnosis.hpp"

namespace nbtwin::doctor {

/// The JSON of `nbtwin doctor --json`; one line unless it is `indented`.
[[nodiscard]] std::string write_report(const Evidence& evidence, const Diagnosis& diagnosis,
                                       bool indented = true);

/// Only the evidence is read, since the diagnosis follows from it. Throws an input error that names
/// the key at fault.
[[nodiscard]] Evidence parse_report(const std::string& text);
/// The same, with the file's name in the error.
[[nodiscard]] Evidence read_report(const std::filesystem::path& file);

}  // namespace nbtwin::doctor
