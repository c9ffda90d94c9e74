#pragma once

#include <atomic>
#include <cstddef>
#include <type_traits>
#include <utility>

#pragma GCC visibility push(default)
// What Tensor and Context are made of; no part of the API. An op copies and drops several handles,
// and with the count inside the object each of those is one instruction.
namespace ferrule::detail {

/// An object that lives as long as a Handle refers to it.
class Counted {
 public:
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;

 protected:
  Counted() = default;
  virtual ~Counted() = default;

 private:
  template <class T>
  friend class Handle;
  void destroy() noexcept;

  std::atomic<size_t> handles_{1};
};

/// Shares a T, which derives from Counted. Only reaching the object needs T to be complete.
template <class T>
class Handle {
 public:
  template <class... Arguments>
  static Handle make(Arguments&&... arguments) {
    return Handle(new T(std::forward<Arguments>(arguments)...));
  }

  Handle() = default;
  Handle(const Handle& other) noexcept : object_(other.object_) {
    if (object_ != nullptr) object_->handles_.fetch_add(1, std::memory_order_relaxed);
  }
  Handle(Handle&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  template <class Derived>
    requires(!std::is_same_v<Derived, T> && std::is_base_of_v<T, Derived>)
  Handle(Handle<Derived> other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  Handle& operator=(Handle other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Handle() {
    if (object_ != nullptr && object_->handles_.fetch_sub(1, std::memory_order_acq_rel) == 1) {
      object_->destroy();
    }
  }

  explicit operator bool() const { return object_ != nullptr; }
  T& operator*() const { return *static_cast<T*>(object_); }
  T* operator->() const { return static_cast<T*>(object_); }
  /// Whether no other handle refers to the object.
  bool is_sole() const { return object_->handles_.load(std::memory_order_acquire) == 1; }

  friend bool operator==(const Handle&, const Handle&) = default;

 private:
  template <class Other>
  friend class Handle;
  explicit Handle(Counted* object) : object_(object) {}

  Counted* object_ = nullptr;
};

}  // namespace ferrule::detail
#pragma GCC visibility pop
