void copy(int n, const float from[n], float to[n]) {
  for (int i = 0; i < n; i++) to[i] = from[i];
}
