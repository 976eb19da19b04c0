"""The public functions. They read arguments as people give them, and ask an analysis.

overview       analyze, compare, decompose, operator
ranks          rank
sampling       survey, spectrum
trained        the part of rank and spectrum that takes the user's own templates
depth          depth_efficiency, counterexample, contains, allocate
functions      universality, realize, widths, dimension
claims         verify, formula
certificates   check
models         read_model, and how the other functions read a model
export         export, to_onnx, to_torch
visual         explore, plot
question       the decorator that makes a function a command
arguments      the types of the arguments, and `inputs` the reading of those that many functions take
"""
