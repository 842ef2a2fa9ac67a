/* cc price.c $(pkg-config --cflags --libs lsgdr) -o price && ./price houses.lsgdr
 * Prices one house, by a regressor that was fitted to the columns area, town, sold and rooms. */
#include <lsgdr.h>
#include <stdio.h>

int main(int argc, char** argv) {
  const lsgdr_cell cells[] = {lsgdr_number(120), lsgdr_text("Ely"), lsgdr_text("2024-03-01"),
                              lsgdr_missing()};
  const lsgdr_rows row = lsgdr_cells(cells, 4);
  lsgdr_model* model;
  lsgdr_error error;
  double price, ends[2];

  lsgdr_status status = lsgdr_load(argc > 1 ? argv[1] : "houses.lsgdr", &model, &error);
  if (status == LSGDR_OK) status = lsgdr_predict(model, &row, &price, 1, &error);
  if (status == LSGDR_OK) status = lsgdr_interval(model, &row, 0.9, ends, 2, &error);
  if (status == LSGDR_OK) {
    printf("%.17g, from %.17g to %.17g\n", price, ends[0], ends[1]);
  } else {
    fprintf(stderr, "%s\n", error.message);
  }
  lsgdr_free(model);
  return status;
}
