// Reaches the few private members of OpenMM's classes that its subclasses cannot.
#pragma once

namespace nbtwin::openmm {

/// Null until `Opener` has been instantiated for the one member of this type that is wanted.
template <class Member, class Owner>
inline Member Owner::*private_pointer = nullptr;

/// An explicit instantiation may name a private member: `template struct Opener<&Owner::member>;`
template <auto Pointer>
struct Opener;
template <class Member, class Owner, Member Owner::*Pointer>
struct Opener<Pointer> {
  static inline const bool is_open = (private_pointer<Member, Owner> = Pointer) != nullptr;
};

template <class Member, class Owner>
[[nodiscard]] Member& private_member(Owner& owner) {
  return owner.*private_pointer<Member, Owner>;
}

}  // namespace nbtwin::openmm
