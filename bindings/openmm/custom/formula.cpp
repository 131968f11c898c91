#include "custom/formula.hpp"

#include <lepton/Operation.h>
#include <lepton/Parser.h>
#include <openmm/TabulatedFunction.h>
#include <openmm/reference/ReferenceTabulatedFunction.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace nbtwin::openmm {
namespace {

using Lepton::ExpressionTreeNode;
using Lepton::Operation;

/// A tabulated function that is NaN where OpenMM's throws, since no exception can pass through
/// Lepton's machine code.
class SafeFunction final : public Lepton::CustomFunction {
 public:
  explicit SafeFunction(const std::shared_ptr<const OpenMM::TabulatedFunction>& table)
      : table_(table), function_(OpenMM::createReferenceTabulatedFunction(*table)) {}

  [[nodiscard]] int getNumArguments() const override { return function_->getNumArguments(); }
  double evaluate(const double* arguments) const override try {
    return function_->evaluate(arguments);
  } catch (const std::exception&) {
    return NAN;
  }
  double evaluateDerivative(const double* arguments, const int* order) const override try {
    return function_->evaluateDerivative(arguments, order);
  } catch (const std::exception&) {
    return NAN;
  }
  [[nodiscard]] CustomFunction* clone() const override { return new SafeFunction(*this); }

 private:
  std::shared_ptr<const OpenMM::TabulatedFunction> table_;
  std::shared_ptr<const CustomFunction> function_;
};

void add_variables(const ExpressionTreeNode& node, std::set<std::string>& names) {
  if (node.getOperation().getId() == Operation::VARIABLE)
    names.insert(node.getOperation().getName());
  for (const ExpressionTreeNode& child : node.getChildren()) add_variables(child, names);
}

/// Evaluates as far as the variables are known. One that is not among them is a global parameter.
Known known(const ExpressionTreeNode& node, const std::map<std::string, Known>& variables) {
  const Operation& operation = node.getOperation();
  if (operation.getId() == Operation::VARIABLE) {
    const auto found = variables.find(operation.getName());
    return found != variables.end() ? found->second : Known{.follows_globals = true};
  }
  std::vector<Known> inputs;
  Values arguments;
  for (const ExpressionTreeNode& child : node.getChildren()) {
    if (const auto value = inputs.emplace_back(known(child, variables)).value)
      arguments.push_back(*value);
  }
  if (arguments.size() == inputs.size()) return {operation.evaluate(arguments.data(), {})};
  const Operation::Id id = operation.getId();
  if (id == Operation::SELECT && inputs[0].value) return inputs[inputs[0].value != 0 ? 1 : 2];
  if ((id == Operation::MULTIPLY || id == Operation::DIVIDE) && inputs[0].value == 0) return {0};
  if (id == Operation::MULTIPLY && inputs[1].value == 0) return {0};
  if (id == Operation::POWER && inputs[1].value == 0) return {1};
  return {.follows_globals = std::ranges::any_of(inputs, &Known::follows_globals)};
}

}  // namespace

Formula::Formula(const OpenMM::CustomNonbondedForce& force)
    : text_(force.getEnergyFunction()), globals_(default_globals(force)) {
  for (int n = 0; n < force.getNumPerParticleParameters(); ++n)
    value_names_.push_back(force.getPerParticleParameterName(n));
  for (int n = 0; n < force.getNumComputedValues(); ++n)
    force.getComputedValueParameters(n, value_names_.emplace_back(),
                                     computed_texts_.emplace_back());
  parse(force);

  std::set<std::string> of_pairs;
  std::set<std::string> of_particles;
  add_variables(energy_.getRootNode(), of_pairs);
  for (const auto& value : computed_) add_variables(value.getRootNode(), of_particles);
  std::erase_if(globals_, [&](const auto& global) {
    return of_pairs.erase(global.first) + of_particles.erase(global.first) == 0;
  });
  for (const std::string& name : value_names_) {
    const bool is_parameter = is_used_.size() < parameter_count();
    is_used_.push_back(of_pairs.erase(name + "1") + of_pairs.erase(name + "2") +
                           (is_parameter ? of_particles.erase(name) : 0) >
                       0);
  }
  of_pairs.erase("r");
  of_pairs.merge(of_particles);
  if (!of_pairs.empty())
    throw Unfit("its expression has the unknown variable " + *of_pairs.begin());
}

Formula::Formula(const Formula& old, const OpenMM::CustomNonbondedForce& force) : Formula(old) {
  parse(force);
}

void Formula::parse(const OpenMM::CustomNonbondedForce& force) {
  functions_.clear();
  std::map<std::string, SafeFunction> owned;
  std::map<std::string, Lepton::CustomFunction*> by_name;
  for (int n = 0; n < force.getNumTabulatedFunctions(); ++n) {
    const std::string& name = force.getTabulatedFunctionName(n);
    functions_.push_back({name, std::shared_ptr<const OpenMM::TabulatedFunction>(
                                    force.getTabulatedFunction(n).Copy())});
    by_name[name] =
        &owned.insert_or_assign(name, SafeFunction(functions_.back().table)).first->second;
  }
  try {
    energy_ = Lepton::Parser::parse(text_, by_name).optimize();
    computed_.clear();
    for (const std::string& text : computed_texts_)
      computed_.push_back(Lepton::Parser::parse(text, by_name).optimize());
  } catch (const std::exception& error) {
    throw Unfit(std::string("OpenMM cannot read its expression: ") + error.what());
  }
}

bool Formula::has_functions_of(const OpenMM::CustomNonbondedForce& force) const {
  int n = 0;
  return force.getNumTabulatedFunctions() == std::ssize(functions_) &&
         std::ranges::all_of(functions_, [&](const Function& own) {
           return *own.table == force.getTabulatedFunction(n++);
         });
}

Lepton::ParsedExpression Formula::switched_energy(double cutoff, double switch_from) const {
  if (switch_from == cutoff) return energy_;
  const Lepton::ParsedExpression fade =
      Lepton::Parser::parse("1 - t^3*(10 - t*(15 - 6*t)); t = max(0, (r - from)/width)")
          .optimize({{"from", switch_from}, {"width", cutoff - switch_from}});
  return {ExpressionTreeNode(new Operation::Multiply, energy_.getRootNode(), fade.getRootNode())};
}

Values Formula::values_of(const Values& parameters, const Globals& globals) const {
  Values values = parameters;
  if (computed_.empty()) return values;
  Globals variables = globals;
  for (std::size_t k = 0; k < parameters.size(); ++k) variables[value_names_[k]] = parameters[k];
  for (const auto& value : computed_) values.push_back(value.evaluate(variables));
  return values;
}

std::vector<Known> Formula::known_values(const Values& parameters) const {
  std::vector<Known> values;
  std::map<std::string, Known> variables;
  for (const double parameter : parameters) {
    variables[value_names_[values.size()]] = {parameter};
    values.push_back({parameter});
  }
  for (const auto& value : computed_) values.push_back(known(value.getRootNode(), variables));
  return values;
}

bool Formula::follows_globals(const std::vector<Known>& one,
                              const std::vector<Known>& other) const {
  if (globals_.empty()) return false;
  std::map<std::string, Known> variables{{"r", {}}};
  for (std::size_t k = 0; k < value_names_.size(); ++k) {
    variables[value_names_[k] + "1"] = one[k];
    variables[value_names_[k] + "2"] = other[k];
  }
  return known(energy_.getRootNode(), variables).follows_globals;
}

PairFunction::PairFunction(const Formula& formula, const Lepton::ParsedExpression& expression)
    : compiled_(std::make_unique<Compiled>()) {
  std::vector<std::string> names{"r"};
  for (const char* particle : {"1", "2"}) {
    for (const std::string& name : formula.value_names()) names.push_back(name + particle);
  }
  for (const auto& global : formula.globals()) names.push_back(global.first);
  compiled_->variables.resize(names.size());
  std::map<std::string, double*> places;
  for (std::size_t k = 0; k < names.size(); ++k) places[names[k]] = &compiled_->variables[k];
  compiled_->expression = new (compiled_->room.data()) auto(expression.createCompiledExpression());
  compiled_->expression->setVariableLocations(places);
}

PairFunction::Compiled::~Compiled() {
  if (expression != nullptr) expression->~CompiledExpression();
}

void PairFunction::set_globals(const Globals& globals) {
  auto place = compiled_->variables.end() - std::ssize(globals);
  for (const auto& global : globals) *place++ = global.second;
}

void PairFunction::set_pair(std::span<const double> one, std::span<const double> other) {
  std::ranges::copy(other, std::ranges::copy(one, compiled_->variables.begin() + 1).out);
}

}  // namespace nbtwin::openmm
