#include "gromacs/default_groups.hpp"

#include <algorithm>
#include <string>

// All names here are in lower case.
namespace nbtwin::gromacs {
namespace {

bool is_among(std::string_view name, std::string_view list) {
  const Words words = split(list);
  return std::ranges::find(words, name) != words.end();
}

bool is_amino_acid(std::string_view residue) {
  // AMBER's chain ends have an N or a C before these.
  constexpr std::string_view with_ends =
      "ala arg asn asp cys gln glu gly ile leu lys met phe pro ser thr trp tyr val "
      "asph cys2 dab gluh hid hie hip hisd hise hish hyp lysn orn";
  constexpr std::string_view variants =
      "argn ash asn1 asp1 aspp cym cyn cys1 cysh cyx glh glup his his1 hisa hisb hisp hsd hse hsp "
      "lsn lyn lyp lysh pheh pheu phl trph trpu tyrh tyru";
  constexpr std::string_view caps_and_others =
      "ace ct3 nac nh2 nhe nme abu aib dala meleu meval pglu";
  const bool is_end = residue.starts_with('n') || residue.starts_with('c');
  return is_among(residue, with_ends) || (is_end && is_among(residue.substr(1), with_ends)) ||
         is_among(residue, variants) || is_among(residue, caps_and_others);
}

/// A sugar's letter, a base, and perhaps a sign for an end of the strand.
bool is_nucleotide(std::string_view residue, char sugar, std::string_view bases) {
  return residue.size() >= 2 && residue[0] == sugar && bases.find(residue[1]) < bases.size() &&
         (residue.size() == 2 || is_among(residue.substr(2), "3 5 n"));
}

std::string_view class_of(std::string_view residue) {
  if (is_among(residue, "sol hoh ohh wat tip t3h t3p t4p t5p")) return "water";
  if (is_among(residue, "li na na+ k rb cs mg ca cal cu cu1 zn f cl cl- br i oh ib+")) return "ion";
  if (is_amino_acid(residue)) return "protein";
  if (is_nucleotide(residue, 'd', "acgt")) return "dna";
  if (is_nucleotide(residue, 'r', "acgtu") || is_among(residue, "a c g u")) return "rna";
  return "other";
}

bool in_part_of_protein(std::string_view group, std::string_view atom) {
  while (!atom.empty() && is_digit(atom[0])) atom.remove_prefix(1);
  const bool hydrogen = atom.starts_with('h');
  const bool backbone = is_among(atom, "n ca c");
  const bool main_chain = backbone || is_among(atom, "o o1 o2 oc1 oc2 ot oxt");
  const bool side_chain = !main_chain && !is_among(atom, "h hn h1 h2 h3");
  if (group == "protein-h") return !hydrogen;
  if (group == "c-alpha") return atom == "ca";
  if (group == "backbone") return backbone;
  if (group == "mainchain") return main_chain;
  if (group == "mainchain+cb") return main_chain || atom == "cb";
  if (group == "mainchain+h") return !side_chain;
  if (group == "sidechain") return side_chain;
  if (group == "sidechain-h") return side_chain && !hydrogen;
  return group == "prot-masses" &&
         !is_among(atom, "mn1 mn2 mcb1 mcb2 mcg1 mcg2 mcd1 mcd2 mce1 mce2 mnz1 mnz2");
}

bool is_member(std::string_view group, const Atom& atom) {
  const std::string residue = lower_case(atom.residue);
  const std::string_view kind = class_of(residue);
  if (group == "system" || group == kind) return true;
  if (group == "sol") return kind == "water";
  if (group == "non-water") return kind != "water";
  if (group == "non-protein") return kind != "protein";
  if (group == "water_and_ions") return kind == "water" || kind == "ion";
  if (kind == "protein") return in_part_of_protein(group, lower_case(atom.name));
  return (kind == "ion" || kind == "other") && group == residue;
}

}  // namespace

std::vector<bool> in_default_group(std::string_view group, const Molecule& molecule) {
  const std::string name = lower_case(group);
  std::vector<bool> members;
  members.reserve(molecule.atoms.size());
  for (const Atom& atom : molecule.atoms) members.push_back(is_member(name, atom));
  return members;
}

}  // namespace nbtwin::gromacs
