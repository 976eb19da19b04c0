(** * The inequalities that MathComp 1.15 and 2.3 name differently

    They have the names that MathComp 2.3 gives them, and are proved from lemmas that both releases
    have. So this file can be deleted on the day that the library leaves MathComp 1.15 behind. *)

From mathcomp Require Import all_ssreflect ssralg ssrnum.

Set Implicit Arguments.
Unset Strict Implicit.
Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

Section Inequalities.
Variable R : realFieldType.
Implicit Types x y z t : R.

(** ** Sums *)

Lemma lerD2r x : {mono +%R^~ x : y z / y <= z}.
Proof. by move=> y z; rewrite /= -subr_ge0 [y + x]addrC addrKA subr_ge0. Qed.

Lemma ltrD2r x : {mono +%R^~ x : y z / y < z}.
Proof. by move=> y z; rewrite !ltNge lerD2r. Qed.

Lemma ltrD2l x : {mono +%R x : y z / y < z}.
Proof. by move=> y z; rewrite ![x + _]addrC ltrD2r. Qed.

Lemma lerDl x y : (x <= x + y) = (0 <= y).
Proof. by rewrite -[LHS]subr_ge0 [x + y]addrC addrK. Qed.

Lemma ltrDl x y : (x < x + y) = (0 < y).
Proof. by rewrite -[LHS]subr_gt0 [x + y]addrC addrK. Qed.

Lemma gerDl x y : (x + y <= x) = (y <= 0).
Proof. by rewrite !leNgt ltrDl. Qed.

Lemma ler_wpDr y x z : 0 <= x -> y <= z -> y <= z + x.
Proof. by move=> x0 /le_trans; apply; rewrite lerDl. Qed.

Lemma ltr_wpDr y x z : 0 <= x -> y < z -> y < z + x.
Proof. by move=> x0 /lt_le_trans; apply; rewrite lerDl. Qed.

Lemma ler_wpDl y x z : 0 <= x -> y <= z -> y <= x + z.
Proof. by rewrite addrC; apply: ler_wpDr. Qed.

Lemma ltr_wpDl y x z : 0 <= x -> y < z -> y < x + z.
Proof. by rewrite addrC; apply: ltr_wpDr. Qed.

Lemma ltr_leD x y z t : x < y -> z <= t -> x + z < y + t.
Proof. by move=> xy zt; rewrite -subr_gt0 opprD addrACA ltr_wpDr ?subr_ge0 ?subr_gt0. Qed.

(** ** Differences *)

Lemma lerNl x y : (- x <= y) = (- y <= x).
Proof. by rewrite -subr_ge0 -[RHS]subr_ge0 !opprK addrC. Qed.

Lemma gtrN x : 0 < x -> - x < x.
Proof. by move=> x0; rewrite -subr_gt0 opprK addr_gt0. Qed.

Lemma lerB x y z t : x <= y -> t <= z -> x - z <= y - t.
Proof. by move=> xy tz; rewrite -subr_ge0 opprD addrACA opprK [- t + z]addrC addr_ge0 ?subr_ge0. Qed.

Lemma lerBlDr x y z : (x - y <= z) = (x <= z + y).
Proof. by rewrite -(lerD2r y) subrK. Qed.

Lemma ltrBlDr x y z : (x - y < z) = (x < z + y).
Proof. by rewrite -(ltrD2r y) subrK. Qed.

Lemma lerBlDl x y z : (x - y <= z) = (x <= y + z).
Proof. by rewrite lerBlDr addrC. Qed.

Lemma ltrBrDl x y z : (x < y - z) = (z + x < y).
Proof. by rewrite !ltNge lerBlDl. Qed.

(** ** Products *)

Lemma ler_pM2l x : 0 < x -> {mono *%R x : y z / y <= z}.
Proof. by move=> x0 y z; rewrite -subr_ge0 -mulrBr pmulr_rge0 // subr_ge0. Qed.

Lemma ltr_pM2l x : 0 < x -> {mono *%R x : y z / y < z}.
Proof. by move=> x0 y z; rewrite !ltNge ler_pM2l. Qed.

Lemma ltr_pM2r x : 0 < x -> {mono *%R^~ x : y z / y < z}.
Proof. by move=> x0 y z; rewrite /= ![_ * x]mulrC ltr_pM2l. Qed.

Lemma ler_wpM2l x : 0 <= x -> {homo *%R x : y z / y <= z}.
Proof. by move=> x0 y z yz; rewrite -subr_ge0 -mulrBr mulr_ge0 ?subr_ge0. Qed.

Lemma ler_wpM2r x : 0 <= x -> {homo *%R^~ x : y z / y <= z}.
Proof. by move=> x0 y z yz; rewrite /= ![_ * x]mulrC ler_wpM2l. Qed.

Lemma ler_peMl x y : 0 <= y -> 1 <= x -> y <= x * y.
Proof. by move=> y0 x1; rewrite -{1}[y]mul1r ler_wpM2r. Qed.

Lemma ler_peMr x y : 0 <= y -> 1 <= x -> y <= y * x.
Proof. by rewrite mulrC; apply: ler_peMl. Qed.

Lemma ler_piMl x y : 0 <= y -> x <= 1 -> x * y <= y.
Proof. by move=> y0 x1; rewrite -{2}[y]mul1r ler_wpM2r. Qed.

Lemma ler_iXnr x n : (0 < n)%N -> 0 <= x -> x <= 1 -> x ^+ n <= x.
Proof. by case: n => // n _ x0 x1; rewrite exprSr ler_piMl ?exprn_ile1. Qed.

Lemma ler_eXnr x n : (0 < n)%N -> 1 <= x -> x <= x ^+ n.
Proof. by case: n => // n _ x1; rewrite exprSr ler_peMl ?exprn_ege1 ?(le_trans ler01). Qed.

(** ** Quotients *)

Lemma ltr_pdivlMr z x y : 0 < z -> (x < y / z) = (x * z < y).
Proof. by move=> z0; rewrite -[LHS](ltr_pM2r z0) /= divfK ?gt_eqF. Qed.

Lemma ltr_pdivrMr z x y : 0 < z -> (y / z < x) = (y < x * z).
Proof. by move=> z0; rewrite -[LHS](ltr_pM2r z0) /= divfK ?gt_eqF. Qed.

Lemma ler_pdivlMr z x y : 0 < z -> (x <= y / z) = (x * z <= y).
Proof. by move=> z0; rewrite !leNgt ltr_pdivrMr. Qed.

Lemma ler_pdivrMr z x y : 0 < z -> (y / z <= x) = (y <= x * z).
Proof. by move=> z0; rewrite !leNgt ltr_pdivlMr. Qed.

(** ** The larger of two numbers *)

Lemma ge_max z x y : (Num.max x y <= z) = (x <= z) && (y <= z).
Proof. by case: (leP x y) => [xy|/ltW yx]; [rewrite andb_idl | rewrite andb_idr] => //; apply: le_trans. Qed.

Lemma lt_max z x y : (z < Num.max x y) = (z < x) || (z < y).
Proof. by rewrite !ltNge ge_max negb_and. Qed.

Lemma le_max z x y : (z <= Num.max x y) = (z <= x) || (z <= y).
Proof.
by case: (leP x y) => [xy|/ltW yx]; [rewrite orb_idl | rewrite orb_idr] => // /le_trans; apply.
Qed.

End Inequalities.
