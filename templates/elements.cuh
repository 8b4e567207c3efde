// The element types. An operator's structs are declared over this file, so it defines no macro.
#pragma once

namespace warpfold::device {

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;

// Storage formats: they are converted on load and on store, and never computed with.
enum class f16 : u16 {};
enum class bf16 : u16 {};
enum class bool8 : u8 {};  // any byte but zero is true, which a C++ bool may not hold

// The classes that a user's source can hold are in this namespace, which has no function.
// Argument-dependent lookup would otherwise set the templates' own functions against the user's.
namespace exposed {

template <class Real>
struct alignas(2 * sizeof(Real)) Complex {
  using Part = Real;

  Complex() = default;
  // Not an aggregate, or `{1, 0}` would fill one field of a state and not two.
  constexpr Complex(Real real, Real imaginary = 0) : re(real), im(imaginary) {}

  friend Complex operator-(Complex a) { return {-a.re, -a.im}; }
  friend Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  friend Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
  friend Complex operator*(Complex a, Complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  friend bool operator==(Complex a, Complex b) { return a.re == b.re && a.im == b.im; }

  Real re;
  Real im;
};

// A field that is a small array. With more than one axis, its elements are small arrays too.
template <class Element, u32 Count>
struct Small {
  using Inner = Element;

  constexpr Element& operator[](i64 index) { return element[index]; }
  constexpr const Element& operator[](i64 index) const { return element[index]; }

  Element element[Count];
};

}  // namespace exposed

using namespace exposed;

using complex64 = Complex<f32>;
using complex128 = Complex<f64>;

}  // namespace warpfold::device
