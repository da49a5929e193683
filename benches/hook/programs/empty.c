/* The unit of every ratio: what starting any static program costs. */
int main(void) { return 0; }
