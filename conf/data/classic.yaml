description: The 15 bundled sets
# @package _global_
# The UCI sets of the random subspace and random forest papers. All are bundled.
data:
  - dna
  - letter
  - satimage
  - shuttle
  - sonar
  - ionosphere
  - vehicle
  - vowel
  - glass
  - breast-w
  - vote
  - soybean
  - wdbc
  - digits
  - wine
