#include "records.hpp"

namespace nbtwin::python {

std::string Place::text() const {
  if (parent == nullptr) return field;
  return parent->text() +
         (field != nullptr ? std::string(".") + field : "[" + std::to_string(index) + "]");
}

void refuse(const std::string& message) { throw Error(ErrorKind::input, message); }

void refuse(nb::handle value, const Place& place, const std::string& wanted) {
  PyErr_Clear();
  const nb::str shown(nb::module_::import_("reprlib").attr("repr")(value));
  refuse(place.text() + " is " + shown.c_str() + "; it must be " + wanted);
}

nb::object to_python(const std::string& text) {
  return nb::bytes(text.data(), text.size()).attr("decode")("utf-8", "surrogateescape");
}

void from_python(nb::handle value, std::string& text, const Place& place) {
  const auto bytes =
      nb::steal<nb::bytes>(PyUnicode_AsEncodedString(value.ptr(), "utf-8", "surrogateescape"));
  if (!bytes.is_valid()) refuse(value, place, "a string");
  text.assign(bytes.c_str(), bytes.size());
  if (text.find('\0') != std::string::npos) refuse(value, place, "free of null characters");
}

void from_python(nb::handle value, bool& flag, const Place& place) {
  if (!PyBool_Check(value.ptr()) &&
      !nb::isinstance(value, nb::module_::import_("numpy").attr("bool_"))) {
    refuse(value, place, "True or False");
  }
  flag = PyObject_IsTrue(value.ptr()) == 1;
}

void from_python(nb::handle value, double& number, const Place& place) {
  if (!PyFloat_Check(value.ptr()) && nb::getattr(value, "requires_grad", nb::none()).is(Py_True)) {
    refuse(place.text() + " requires a gradient, which would be lost; detach it");
  }
  number = PyFloat_AsDouble(value.ptr());
  if (PyErr_Occurred() != nullptr) refuse(value, place, "a number");
}

std::int64_t read_integer(nb::handle value, int bits, const Place& place) {
  const long long number = PyLong_AsLongLong(value.ptr());
  if (PyErr_Occurred() != nullptr || (bits < 64 && !std::in_range<std::int32_t>(number))) {
    refuse(value, place, "an integer of " + std::to_string(bits) + " bits");
  }
  return number;
}

int read_choice(nb::handle value, const std::string_view* names, std::size_t count,
                const Place& place) {
  std::string all;
  for (std::size_t k = 0; k < count; ++k) {
    const std::string name(names[k]);
    if (nb::isinstance<nb::str>(value) &&
        PyUnicode_CompareWithASCIIString(value.ptr(), name.c_str()) == 0) {
      return static_cast<int>(k);
    }
    all += (k == 0 ? "'" : k + 1 < count ? ", '" : " or '") + name + "'";
  }
  refuse(value, place, all);
}

nb::tuple read_items(nb::handle value, const Place& place) {
  if (nb::isinstance<nb::str>(value)) refuse(value, place, "a sequence");
  auto items = nb::steal<nb::tuple>(PySequence_Tuple(value.ptr()));
  if (!items.is_valid()) refuse(value, place, "a sequence");
  return items;
}

nb::object make_array(const void* data, std::size_t bytes, const char* dtype, nb::handle shape) {
  const nb::bytearray copy(data, bytes);
  return nb::module_::import_("numpy").attr("frombuffer")(copy, dtype).attr("reshape")(shape);
}

}  // namespace nbtwin::python
