array[C] real unbounded_retention;
array[max(append_array({0}, delay_slot))] real unbounded_delay;
array[max(append_array({0}, half_slot))] real log_half;
array[max(append_array({0}, slope_slot))] real log_slope;
