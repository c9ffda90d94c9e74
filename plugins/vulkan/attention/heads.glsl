// A tensor [batch, heads, tokens, size]. heads.hpp has the same struct.
struct Heads {
  Address data;
  Stride batch;
  Stride head;
  Stride token;
  Stride element;
};

/// Of (batch, head, token).
Address vector_of(Heads tensor, uvec3 place) {
  return at(at(at(tensor.data, place.x, tensor.batch), place.y, tensor.head), place.z, tensor.token);
}

/// The place of the nth vector, in row-major order.
uvec3 place_of_vector(uint n, uint heads, uint tokens) {
  return uvec3(n / tokens / heads, n / tokens % heads, n % tokens);
}
